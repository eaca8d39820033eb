;; The test limits the stack to far less than these would need if tail calls kept a frame.
(define (ping n a b c d e f g) (if (= n 0) (list a g) (pong (- n 1))))
(define (pong n) (cond ((odd? n) (ping n 1 2 3 4 5 6 7)) (else (and #t (ping n 7 6 5 4 3 2 1)))))
(define (bounce self n) (when #t (if (= n 0) 'landed (self self (- n 1)))))
(define (spread n) (if (= n 0) 'applied (apply spread (list (- n 1)))))
(write (list (pong 1000000) (bounce bounce 1000000) (spread 20000)))
(newline)
