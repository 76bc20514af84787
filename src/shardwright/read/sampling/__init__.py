"""Which example each host reads at each step. All of it is a pure function of a saved position.

1. `sources`: an epoch is a sequence of places, and the seed says which record is at each.
2. `shares`: the places that are still unread are cut into one stretch for each host.
3. `orders`: a host visits its stretch straight through, by turns of shards, or in shuffled parts.
4. `position`: a position lists the layouts that the job has run in, and its steps in each. Playing
   them again gives what every host has read, so that other hosts can share the rest.
"""
