;; Symbolic differentiation: symbols, map, and much short-lived allocation.
(define (derive e)
  (cond ((not (pair? e)) (if (eq? e 'x) 1 0))
        ((memq (car e) '(+ -)) (cons (car e) (map derive (cdr e))))
        ((eq? (car e) '*)
         (let ((u (cadr e)) (v (caddr e)))
           (list '+ (list '* (derive u) v) (list '* u (derive v)))))
        (else (error "cannot derive" e))))

(define (size e)
  (if (pair? e) (+ (size (car e)) (size (cdr e))) 1))

(define polynomial '(+ (* 3 (* x (* x x))) (* a (* x x)) (- (* b x) 5)))

(display (derive polynomial))
(newline)
(do ((i 0 (+ i 1))
     (e polynomial (derive (derive (derive polynomial)))))
    ((= i 300000) (display (size e))))
(newline)
