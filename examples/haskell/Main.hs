{-# LANGUAGE GHCForeignImportPrim, MagicHash, UnboxedTuples, UnliftedFFITypes #-}

-- Build and run with:
--
--   cmmc compile -c --runtime ghc -I "$(ghc --print-libdir)/include" List.cmm -o List.o
--   ghc Main.hs List.o -o list && ./list
import GHC.Exts
import Unsafe.Coerce (unsafeCoerce)

foreign import prim "numbered" numbered# :: Int# -> Any -> (# Any #)

foreign import prim "count" count# :: Any -> Int#

foreign import prim "answer" answer# :: State# RealWorld -> (# State# RealWorld, Any #)

numbered :: Int -> a -> [(Int, a)]
numbered (I# n) x = case numbered# n (unsafeCoerce x) of (# list #) -> unsafeCoerce list

count :: [a] -> Int
count list = I# (count# (unsafeCoerce list))

answer :: Int
answer = case runRW# answer# of (# _, n #) -> unsafeCoerce n

main :: IO ()
main = do
  let pairs = numbered 200000 (show answer)
  print (take 2 pairs)
  print (sum (map fst pairs), all ((== "42") . snd) pairs)
  print (count (filter (even . fst) pairs))
