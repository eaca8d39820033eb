# A session with chunks.cmm, stopped on entry to putchar. A backtrace goes through the ends of chunks,
# frames that were pushed, and the base of a coroutine.
backtrace
#> ^#1 .*descend \(.*chunks.cmm:8
#> descend \(.*chunks.cmm:11\n.* in __morestack \(\)
#> in doubled_info.frame.* at .*chunks.cmm:4
#> in catch_info.frame
#> inner \(.*chunks.cmm:18\n.* in __morestack \(\)
#> main \(\) at .*chunks.cmm:24
kill
