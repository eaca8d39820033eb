;; Counts the ways to place n queens: short lists, and backtracking.
(define (safe? column placed)
  (let loop ((placed placed) (distance 1))
    (or (null? placed)
        (let ((other (car placed)))
          (and (not (= other column))
               (not (= other (+ column distance)))
               (not (= other (- column distance)))
               (loop (cdr placed) (+ distance 1)))))))

(define (queens n)
  (define (place row placed)
    (if (= row n)
        1
        (do ((column 0 (+ column 1))
             (ways 0 (if (safe? column placed)
                         (+ ways (place (+ row 1) (cons column placed)))
                         ways)))
            ((= column n) ways))))
  (place 0 '()))

(display (queens 12))
(newline)
