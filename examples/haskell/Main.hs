-- Build and run with `cabal run`, or by hand:
--
--   cmmc compile -c --runtime ghc -I "$(ghc-pkg field rts include-dirs --simple-output)" List.cmm -o List.o
--   ghc -isrc Main.hs List.o -o list && ./list
import Primops

main :: IO ()
main = do
  let pairs = numbered 200000 (show answer)
  print (take 2 pairs)
  print (sum (map fst pairs), all ((== "42") . snd) pairs)
  print (count (filter (even . fst) pairs))
