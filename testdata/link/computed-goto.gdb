# A session with computed-goto.cmm, stopped on entry to putchar.
frame 1
print inner
#> = 42$
kill
