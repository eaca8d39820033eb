;;; The forms and procedures that every program starts with. Names that begin with % are private.

;;; Derived forms

(define-syntax let
  (syntax-rules ()
    ((_ ((name value) ...) form forms ...) ((lambda (name ...) form forms ...) value ...))
    ((_ loop ((name value) ...) form forms ...)
     ((letrec ((loop (lambda (name ...) form forms ...))) loop) value ...))))

(define-syntax let*
  (syntax-rules ()
    ((_ () form forms ...) (let () form forms ...))
    ((_ ((name value) . more) form forms ...) (let ((name value)) (let* more form forms ...)))))

(define-syntax letrec
  (syntax-rules ()
    ((_ ((name value) ...) form forms ...) (let () (define name value) ... (let () form forms ...)))))

(define-syntax letrec* (syntax-rules () ((_ . rest) (letrec . rest))))

(define-syntax and
  (syntax-rules () ((_) #t) ((_ x) x) ((_ x . more) (if x (and . more) #f))))

(define-syntax or
  (syntax-rules () ((_) #f) ((_ x) x) ((_ x . more) (let ((value x)) (if value value (or . more))))))

(define-syntax when (syntax-rules () ((_ test forms ...) (if test (begin forms ...)))))

(define-syntax unless (syntax-rules () ((_ test forms ...) (if test (begin) (begin forms ...)))))

(define-syntax cond
  (syntax-rules (else =>)
    ((_) (begin))
    ((_ (else forms ...)) (begin forms ...))
    ((_ (test) . more) (or test (cond . more)))
    ((_ (test => receiver) . more) (let ((value test)) (if value (receiver value) (cond . more))))
    ((_ (test forms ...) . more) (if test (begin forms ...) (cond . more)))))

(define-syntax case
  (syntax-rules (else)
    ((_ key ((data ...) forms ...) ... (else otherwise ...))
     (let ((value key)) (cond ((or (eq? value 'data) ...) forms ...) ... (else otherwise ...))))
    ((_ key ((data ...) forms ...) ...) (case key ((data ...) forms ...) ... (else (begin))))))

(define-syntax do
  (syntax-rules ()
    ((_ ((name start . step) ...) (done results ...) forms ...)
     (let again ((name start) ...)
       (if done (begin results ...) (begin forms ... (again (begin name . step) ...)))))))

;; The second operand of %quasi has an element for each quasiquote around it but the outermost.
(define-syntax quasiquote (syntax-rules () ((_ x) (%quasi x ()))))

(define-syntax %quasi
  (syntax-rules (quasiquote unquote unquote-splicing)
    ((_ ,x ()) x)
    ((_ (,@x . rest) ()) (%append x (%quasi rest ())))
    ((_ ,x (level . depth)) (list 'unquote (%quasi x depth)))
    ((_ ,@x (level . depth)) (list 'unquote-splicing (%quasi x depth)))
    ((_ `x depth) (list 'quasiquote (%quasi x (1 . depth))))
    ((_ (x . rest) depth) (cons (%quasi x depth) (%quasi rest depth)))
    ((_ #(x ...) depth) (list->vector (%quasi (x ...) depth)))
    ((_ x depth) 'x)))

;;; Exceptions. What is thrown is a pair of a line and the raised value.

(define-syntax guard
  (syntax-rules (else)
    ((_ (name clauses ... (else otherwise ...)) form forms ...)
     (%catch (lambda () form forms ...)
             (lambda (thrown) (let ((name (cdr thrown))) (cond clauses ... (else otherwise ...))))))
    ((_ (name clauses ...) form forms ...)
     (%catch (lambda () form forms ...)
             (lambda (thrown) (let ((name (cdr thrown))) (cond clauses ... (else (%throw thrown)))))))))

(define (%catch thunk handler) (%cmm scheme_catch thunk handler (%line)))
(define (%throw thrown) (%cmm exception_throw thrown))
(define (raise x) (%throw (cons (%line) x)))
(define (error message . irritants) (raise (%record 'error (cons message irritants))))
(define (%fail message x) (if (%unbound? x) (error message) (error message x)))
(define (error-object? x) (%is? 'error x))
(define (error-object-message x) (car (%open 'error x)))
(define (error-object-irritants x) (cdr (%open 'error x)))

;; Runs the program, or a thread of it.
(define (%main thunk)
  (%catch thunk
          (lambda (thrown)
            (let ((x (cdr thrown)))
              (for-each (lambda (part) (%print part #f 2)) (list %file ":" (car thrown) ": error: "))
              (%print (if (error-object? x) (error-object-message x) "uncaught exception:") #f 2)
              (for-each (lambda (x) (%put #\space 2) (%print x #t 2))
                        (if (error-object? x) (error-object-irritants x) (list x)))
              (%put #\newline 2)
              (exit 1)))))

(define (exit . status) (%cmm scheme_exit (+ 0 (%optional status 0))))
(define (%optional rest default) (if (null? rest) default (car rest)))

;; A record is a pair of a kind and a content, with another tag.
(define (%record kind content) (%cmm to_record (cons kind content)))
(define (%is? kind x) (and (%record? x) (eq? (car (%cmm to_pair x)) kind)))
(define (%open kind x)
  (if (%is? kind x) (cdr (%cmm to_pair x)) (error (string-append "expected " (symbol->string kind) ":") x)))

;;; Threads

(define (fork thunk)
  (unless (procedure? thunk) (error "fork: not a procedure:" thunk))
  (let ((result (make-mvar)))
    (%cmm scheme_fork (lambda () (mvar-put! result (%main thunk))) (%line))
    (%record 'thread result)))
(define (join thread)
  (let* ((result (%open 'thread thread)) (value (mvar-take! result)))
    (mvar-put! result value)
    value))
(define (yield) (%cmm scheme_yield))
(define (make-mvar . content)
  (let ((mvar (%record 'mvar (%cmm mvar_new))))
    (when (pair? content) (mvar-put! mvar (car content)))
    mvar))
(define (mvar-take! mvar) (%cmm mvar_take (%open 'mvar mvar)))
(define (mvar-put! mvar x) (%cmm scheme_put (%open 'mvar mvar) x))

;;; Integers. A call of + or < with two arguments is compiled in line, and does not come here.

(define (+ . xs) (fold-left (lambda (a b) (+ a b)) 0 xs))
(define (* . xs) (fold-left (lambda (a b) (* a b)) 1 xs))
(define (- x . xs) (if (null? xs) (- 0 x) (fold-left (lambda (a b) (- a b)) x xs)))
(define (%chain holds? x xs) (or (null? xs) (and (holds? x (car xs)) (%chain holds? (car xs) (cdr xs)))))
(define (= x . xs) (%chain (lambda (a b) (= a b)) x xs))
(define (< x . xs) (%chain (lambda (a b) (< a b)) x xs))
(define (> x . xs) (%chain (lambda (a b) (> a b)) x xs))
(define (<= x . xs) (%chain (lambda (a b) (<= a b)) x xs))
(define (>= x . xs) (%chain (lambda (a b) (>= a b)) x xs))
(define (min x . xs) (fold-left (lambda (a b) (if (< b a) b a)) x xs))
(define (max x . xs) (fold-left (lambda (a b) (if (> b a) b a)) x xs))
(define (zero? n) (= n 0))
(define (positive? n) (> n 0))
(define (negative? n) (< n 0))
(define (even? n) (= (remainder n 2) 0))
(define (odd? n) (not (even? n)))
(define (abs n) (if (< n 0) (- 0 n) n))
(define (modulo n d)
  (let ((r (remainder n d))) (if (if (< d 0) (> r 0) (< r 0)) (+ r d) r)))
(define (number->string n)
  (let loop ((rest n) (digits '()))
    (let ((digits (cons (integer->char (+ 48 (abs (remainder rest 10)))) digits)) (rest (quotient rest 10)))
      (if (= rest 0) (list->string (if (< n 0) (cons #\- digits) digits)) (loop rest digits)))))

;;; Lists

(define (boolean? x) (or (eq? x #t) (eq? x #f)))
(define (caar x) (car (car x)))
(define (cadr x) (car (cdr x)))
(define (cdar x) (cdr (car x)))
(define (cddr x) (cdr (cdr x)))
(define (caddr x) (car (cddr x)))
(define (cdddr x) (cdr (cddr x)))
(define (list . xs) xs)
(define (list? x)
  (let loop ((fast x) (slow x))
    (if (and (pair? fast) (pair? (cdr fast)))
        (and (not (eq? (cddr fast) (cdr slow))) (loop (cddr fast) (cdr slow)))
        (null? (if (pair? fast) (cdr fast) fast)))))
(define (fold-left f result xs) (if (null? xs) result (fold-left f (f result (car xs)) (cdr xs))))
(define (fold-right f result xs) (if (null? xs) result (f (car xs) (fold-right f result (cdr xs)))))
(define (length xs) (do ((xs xs (cdr xs)) (n 0 (+ n 1))) ((null? xs) n)))
(define (reverse xs) (do ((xs xs (cdr xs)) (ys '() (cons (car xs) ys))) ((null? xs) ys)))
(define (%append xs ys) (if (null? xs) ys (cons (car xs) (%append (cdr xs) ys))))
(define (append . lists)
  (let loop ((lists lists))
    (cond ((null? lists) '()) ((null? (cdr lists)) (car lists)) (else (%append (car lists) (loop (cdr lists)))))))
(define (list-tail xs n) (if (= n 0) xs (list-tail (cdr xs) (- n 1))))
(define (list-ref xs n) (car (list-tail xs n)))
(define (filter keep? xs)
  (cond ((null? xs) '()) ((keep? (car xs)) (cons (car xs) (filter keep? (cdr xs)))) (else (filter keep? (cdr xs)))))
(define (%map f xs) (if (null? xs) '() (cons (f (car xs)) (%map f (cdr xs)))))
(define (%transpose lists) (if (memq '() lists) '() (cons (%map car lists) (%transpose (%map cdr lists)))))
(define (map f xs . more)
  (if (null? more) (%map f xs) (%map (lambda (row) (apply f row)) (%transpose (cons xs more)))))
(define (for-each f xs . more)
  (if (null? more)
      (do ((xs xs (cdr xs))) ((null? xs)) (f (car xs)))
      (for-each (lambda (row) (apply f row)) (%transpose (cons xs more)))))
(define (%find found? xs) (and (not (null? xs)) (if (found? (car xs)) xs (%find found? (cdr xs)))))
(define (memq x xs) (and (not (null? xs)) (if (eq? x (car xs)) xs (memq x (cdr xs)))))
(define (assq x xs) (and (not (null? xs)) (if (eq? x (caar xs)) (car xs) (assq x (cdr xs)))))
(define (memv x xs) (memq x xs))
(define (assv x xs) (assq x xs))
(define (member x xs) (%find (lambda (y) (equal? x y)) xs))
(define (assoc x xs) (cond ((%find (lambda (y) (equal? x (car y))) xs) => car) (else #f)))
(define (equal? a b)
  (cond ((eq? a b) #t)
        ((pair? a) (and (pair? b) (equal? (car a) (car b)) (equal? (cdr a) (cdr b))))
        ((string? a) (and (string? b) (string=? a b)))
        (else (and (vector? a) (vector? b) (equal? (vector->list a) (vector->list b))))))
(define (apply f x . xs)
  (unless (procedure? f) (error "apply: not a procedure:" f))
  (let ((args (let spread ((x x) (xs xs)) (if (null? xs) (%append x '()) (cons x (spread (car xs) (cdr xs)))))))
    (%cmm scheme_apply f args (length args) (%line))))

;;; Vectors, strings and symbols

(define (make-vector n . fill)
  (if (<= 0 n 1000000000) (%cmm make_vector n (%optional fill 0)) (error "length out of range:" n)))
(define (vector . xs) (list->vector xs))
(define (vector-fill! v x) (do ((i 0 (+ i 1))) ((= i (vector-length v))) (vector-set! v i x)))
(define (list->vector xs)
  (do ((v (make-vector (length xs))) (i 0 (+ i 1)) (xs xs (cdr xs))) ((null? xs) v) (vector-set! v i (car xs))))
(define (vector->list v) (do ((i (vector-length v) (- i 1)) (xs '() (cons (vector-ref v (- i 1)) xs))) ((= i 0) xs)))
(define (%character c) (if (char? c) c (error "not a character:" c)))
(define (make-string n . fill) (%cmm to_string (make-vector n (%character (%optional fill #\space)))))
(define (string . cs) (list->string cs))
(define (list->string cs) (%cmm to_string (list->vector (%map %character cs))))
(define (string->list s) (do ((i (string-length s) (- i 1)) (cs '() (cons (string-ref s (- i 1)) cs))) ((= i 0) cs)))
;; Returns the index after the copy.
(define (%copy! to at from start end)
  (do ((at at (+ at 1)) (i start (+ i 1))) ((= i end) at) (string-set! to at (string-ref from i))))
(define (substring s start end)
  (let ((part (make-string (- end start)))) (%copy! part 0 s start end) part))
(define (string-append . strings)
  (let ((whole (make-string (fold-left (lambda (n s) (+ n (string-length s))) 0 strings))))
    (fold-left (lambda (at s) (%copy! whole at s 0 (string-length s))) 0 strings)
    whole))
(define (string=? a b)
  (and (= (string-length a) (string-length b))
       (let loop ((i 0)) (or (= i (string-length a)) (and (eq? (string-ref a i) (string-ref b i)) (loop (+ i 1)))))))
(define (string<? a b)
  (let loop ((i 0))
    (cond ((= i (string-length b)) #f)
          ((= i (string-length a)) #t)
          ((char=? (string-ref a i) (string-ref b i)) (loop (+ i 1)))
          (else (char<? (string-ref a i) (string-ref b i))))))

;; A symbol is a pair of its name and the symbol made before it, with another tag.
(define (symbol->string x) (if (symbol? x) (car (%cmm to_pair x)) (error "symbol->string: not a symbol:" x)))
(define %symbols (make-mvar (%cmm program_symbols)))
(define (string->symbol name)
  (let* ((name (string-append name))
         (last (mvar-take! %symbols))
         (found (do ((x last (cdr (%cmm to_pair x)))) ((or (not x) (string=? name (symbol->string x))) x)))
         (symbol (or found (%cmm to_symbol (cons name last)))))
    (mvar-put! %symbols (if found last symbol))
    symbol))

;;; Output, to a file descriptor

(define (display x) (%print x #f 1))
(define (write x) (%print x #t 1))
(define (newline) (%put #\newline 1))

;; Writes UTF-8.
(define (%put c fd)
  (let loop ((code (char->integer c)) (room 128) (mark 0))
    (if (< code room)
        (%cmm put_byte (+ mark code) fd)
        (begin (loop (quotient code 64) (if (= mark 0) 32 (quotient room 2)) (if (= mark 0) 192 (+ mark room)))
               (%cmm put_byte (+ 128 (remainder code 64)) fd)))))

(define (%print x write? fd)
  (define (put text) (do ((i 0 (+ i 1))) ((= i (string-length text))) (%put (string-ref text i) fd)))
  (define (put-named c names) (cond ((assq c names) => (lambda (name) (put (cdr name)))) (else (%put c fd))))
  (define (put-list x)
    (put "(")
    (do ((rest x (cdr rest)))
        ((not (pair? rest)) (unless (null? rest) (put " . ") (%print rest write? fd)))
      (unless (eq? rest x) (put " "))
      (%print (car rest) write? fd))
    (put ")"))
  (cond ((integer? x) (put (number->string x)))
        ((boolean? x) (put (if x "#t" "#f")))
        ((or (pair? x) (null? x)) (put-list x))
        ((vector? x) (put "#") (put-list (vector->list x)))
        ((symbol? x) (put (symbol->string x)))
        ((and (char? x) write?)
         (put "#\\")
         (put-named x '((#\space . "space") (#\newline . "newline") (#\tab . "tab") (#\return . "return") (#\null . "null"))))
        ((and (string? x) write?)
         (put "\"")
         (for-each (lambda (c) (put-named c '((#\" . "\\\"") (#\\ . "\\\\") (#\newline . "\\n") (#\tab . "\\t") (#\return . "\\r"))))
                   (string->list x))
         (put "\""))
        ((char? x) (%put x fd))
        ((string? x) (put x))
        ((procedure? x) (put "#<procedure>"))
        ((%record? x) (put "#<") (%print (car (%cmm to_pair x)) #f fd) (put ">"))
        (else (put "#<unspecified>"))))
