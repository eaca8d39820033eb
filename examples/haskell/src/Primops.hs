{-# LANGUAGE GHCForeignImportPrim, MagicHash, UnboxedTuples, UnliftedFFITypes #-}

-- The procedures of List.cmm, as Haskell functions.
module Primops (numbered, count, answer) where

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
