# A session with debug-tls.cmm, stopped in the second OS thread's call of getppid.
print depth
#> = 107$
print level
#> = -6$
print pair
#> = \{1, 2\}$
thread 1
print depth
#> = 7$
print pair
#> = \{1, 5\}$
kill
