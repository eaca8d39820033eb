-- Calls a kernel's main, renamed to cmm_main, and exits with its result.
{-# LANGUAGE GHCForeignImportPrim, MagicHash, UnboxedTuples, UnliftedFFITypes #-}
import GHC.Exts
import GHC.IO (IO (..))
import System.Exit

foreign import prim "cmm_main" cmmMain :: State# RealWorld -> (# State# RealWorld, Int# #)

main :: IO ()
main = do
  status <- IO (\s -> case cmmMain s of (# s', n #) -> (# s', I# n `mod` 256 #))
  exitWith (if status == 0 then ExitSuccess else ExitFailure status)
