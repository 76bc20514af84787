"""The ways in which people name splits: `train`, `Training Set`, `val2017`, `seg_test`."""

import re
from typing import NamedTuple

from shardwright.formats.splits import SPLIT_NAME
from shardwright.layouts.options import nfc

_USUAL = {
    "train": "train training trainval traindev",
    "validation": "val valid validation validate validating dev devel development minival",
    "test": "test testing tests eval evaluation holdout heldout",
    "unlabeled": "unlabeled unlabelled",
}
#: Short forms and other languages. They count only as a whole name, and give the usual name.
_OTHER = {
    "train": "tr trn trg apprentissage entrainement entraînement entrenamiento treino "
    "treinamento addestramento trening trainingsdaten latih eğitim egitim обучение обучающая "
    "训练 训练集 訓練 訓練集 学習 学習用 훈련 학습",
    "validation": "va vl vld validacion validación validacao validação validazione validierung "
    "validasi walidacja doğrulama валидация 验证 验证集 驗證 驗證集 検証 検証用 검증",
    "test": "te ts tst teste prueba pruebas testdaten uji тест тестовая "
    "测试 测试集 測試 測試集 テスト 評価 評価用 테스트 평가",
}
_ROLES = {word: role for role, words in _USUAL.items() for word in words.split()}
_OTHER_ROLES = {word: role for role, words in _OTHER.items() for word in words.split()}
#: Words that say nothing of the content, as in `test_images` and `train-set-final`.
_FILLER = "set|data|dataset|db|image|img|pic|picture|photo|audio|video|clip|file|folder|dir|split"
_FILLER += "|sample|v|final|new|full|public|private|clean|other|extra|copy"
_is_filler = re.compile(rf"(?:{_FILLER})s?|\d+").fullmatch
_FUSED = re.compile(rf"({'|'.join(_ROLES)})(?:{_FILLER})s?")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")


class SplitWord(NamedTuple):
    """The word of a name that may stand for a split."""

    #: "train", "validation", "test" or "unlabeled".
    role: str
    word: str
    #: The other words that mean something. With some, the name may be a class: `test_tube`.
    rest: tuple[str, ...]
    is_last: bool
    #: Such as `tr`, which is as often a language or a country.
    is_short: bool = False


def words_of(name: str) -> list[str]:
    """Cut a name into words and numbers, in lower case, also where only a capital parts them."""
    return [word.lower() for word in _WORD.findall(nfc(name))]


def find(name: str) -> SplitWord | None:
    """Find the word in a file's or folder's name that may stand for a split."""
    words = words_of(re.sub(r"(?i)(hold|held)[-_ ]out", r"\1out", name))
    words = [m[1] if (m := _FUSED.fullmatch(w)) else w for w in words if not _is_filler(w)]
    if len(words) == 1 and words[0] in _OTHER_ROLES:
        role = _OTHER_ROLES[words[0]]
        return SplitWord(role, role, (), True, words[0].isascii() and len(words[0]) < 4)
    for word in reversed(words):
        if word in _ROLES:
            rest = tuple(each for each in words if each not in _ROLES)
            return SplitWord(_ROLES[word], word, rest, word == words[-1])
    return None


def split_for(folder: str) -> str:
    """Name the split of a folder: as the folder, in lower case and with no odd characters."""
    words = [word for word in words_of(folder) if not _is_filler(word)]
    name = nfc(folder).strip().lower()
    if len(words) == 1 and words[0] in _OTHER_ROLES:
        return _OTHER_ROLES[words[0]]
    return name if SPLIT_NAME.fullmatch(name) else re.sub(r"[^\w-]+", "_", name).strip("_")
