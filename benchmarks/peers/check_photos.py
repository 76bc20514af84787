"""`check_photos.py FOLDER`: cleanvision's default search for faults in a folder of pictures."""

import sys

from cleanvision import Imagelab

if __name__ == "__main__":
    Imagelab(data_path=sys.argv[1]).find_issues(verbose=False)
