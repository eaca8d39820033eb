;; Fibonacci in continuation-passing style: closures, and tail calls of unknown procedures.
(define (fib n k)
  (if (< n 2)
      (k n)
      (fib (- n 1)
           (lambda (a)
             (fib (- n 2)
                  (lambda (b) (k (+ a b))))))))

(fib 39 (lambda (result) (display result) (newline)))
