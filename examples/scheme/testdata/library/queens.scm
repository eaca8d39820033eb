(export count-queens)

(define (safe? row distance placed)
  (or (null? placed)
      (and (not (memv (- (car placed) row) (list 0 distance (- distance))))
           (safe? row (+ distance 1) (cdr placed)))))

(define (count-queens size)
  (when (< size 0) (error "no such board:" size))
  (let place ((placed '()) (left size))
    (if (= left 0)
        1
        (do ((row 0 (+ row 1))
             (ways 0 (if (safe? row 1 placed) (+ ways (place (cons row placed) (- left 1))) ways)))
            ((= row size) ways)))))
