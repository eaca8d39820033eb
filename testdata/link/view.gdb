# A session with view.cmm, stopped on entry to putchar, after a collection has moved the list.
backtrace
#> ^#2 .* × \(by=1.5, n=2507\)
#> ^#3 .* work! \(list=\.\.\., x=3, letter=65 U'A', factor=
frame 3
print x
#> = 2500$
whatis x
#> = bits64$
print λ
#> = 7$
print list.pair->first
#> = \{tag = 1, number = -5\}
print list.pair->rest.pair == list.pair
#> = 1$
continue
frame 2
print x
#> = 3$
info locals
#> No locals
kill
