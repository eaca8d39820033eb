# A session with threads.cmm at -O0, stopped in main. Steps pass over the runtime and deep calls.
#> main \(\) at .*threads.cmm:17
next
next
print sum
#> = 5050
next
#> ^20\s+call thread_fork
next
next
print sum
#> = 20100
break bottom
run
continue
continue
backtrace
#> ^#1 .*descend \(n=1\)
#> ^#201 .*work \(reply=
kill
