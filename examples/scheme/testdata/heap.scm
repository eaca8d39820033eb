;; Old objects, static ones and globals come to point to young ones, while garbage forces collections.
(define (churn n) (do ((i 0 (+ i 1))) ((= i n)) (set! junk (make-vector 1000 i))))
(define junk #f)
(define (iota n) (if (= n 0) '() (cons n (iota (- n 1)))))
(define (sum xs) (fold-left + 0 xs))

(define large (make-vector 5000 '()))
(define pair (cons 0 0))
(define literal '(0 #(0)))
(define cell (let ((x 0)) (lambda new (when (pair? new) (set! x (car new))) x)))
(do ((round 1 (+ round 1))) ((> round 3))
  (vector-set! large 4999 (iota round))
  (set-cdr! pair (iota (* 2 round)))
  (set-car! literal (iota (* 3 round)))
  (vector-set! (cadr literal) 0 (string-append "round " (number->string round)))
  (cell (iota (* 4 round)))
  (churn 300)
  (write (list (vector-ref large 4999) (sum (cdr pair)) (sum (car literal)) (cadr literal) (sum (cell))))
  (newline))

;; A deep stack is full of roots.
(display (sum (map (lambda (n) (* n n)) (iota 2000))))
(newline)
