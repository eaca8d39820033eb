# A session with restart.cmm at -O2, stopped in main.
break descend
ignore $bpnum 1000
break getppid
continue
info breakpoints
#> already hit 101 times
kill
