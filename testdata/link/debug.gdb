# A session with debug.cmm, stopped on entry to sum. The output must match each #> pattern in turn.
#> sum \(n=3\) at .*debug.cmm:13
delete
next
#> ^14\s
next
#> ^15\s
print small
#> = 67
step
#> square \(n=3, scale=1.5\) at .*debug.cmm:5
next
#> ^6\s
print result * 2
#> = 18
next
#> ^7\s
finish
#> in sum \(n=3\)
next
#> ^16\s
info locals
#> term = 9
tbreak debug.cmm:5 if n == 1
continue
#> square \(n=1,
tbreak puts
continue
backtrace
#> ^#0 .*puts
#> ^#1 .* square \(n=1, scale=1.5\) at .*debug.cmm:6
#> ^#2 .* sum \(n=1\) at .*debug.cmm:15
#> ^#3 .* sum \(n=2\) at .*debug.cmm:16
#> ^#4 .* sum \(n=3\) at .*debug.cmm:16
#> ^#5 .* main \(\) at .*debug.cmm:32
frame 3
print term
#> = 4
tbreak debug.cmm:17 if n == 3
continue
print term + rest
#> = 14
tbreak debug.cmm:24
continue
print doubled
#> = 28
tbreak putchar
continue
up
print doubled
#> = 28
kill
