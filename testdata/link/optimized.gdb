# A session with optimized.cmm at -O2, stopped on entry to putchar. Inlined or not, each call shows.
backtrace
#> ^#1 .*report \(n=.*\) at .*optimized.cmm:6
#> ^#2 .*descend \(n=0\) at .*optimized.cmm:12
#> ^#3 .*descend \(n=1\) at .*optimized.cmm:13
#> ^#22 .*descend \(n=20\) at .*optimized.cmm:13
#> ^#23 .*main \(\) at .*optimized.cmm:18
delete
break optimized.cmm:19
continue
next
backtrace
#> ^#0 .*cmmc_sealed \(\)$
kill
