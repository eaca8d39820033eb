bt
#> ^#0 .*peek .*fault-private-leaf.cmm:9$
#> ^#1 .*many .*fault-private-leaf.cmm:18$
#> ^#2 .*main .*fault-private-leaf.cmm:24$
