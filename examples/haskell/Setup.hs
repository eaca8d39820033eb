-- Compiles the library's cmm-sources with cmmc. Cabal then finds their objects up to date, and leaves them alone.
import Control.Monad (forM_)
import Distribution.InstalledPackageInfo (includeDirs)
import qualified Distribution.PackageDescription as Package
import Distribution.Simple
import Distribution.Simple.LocalBuildInfo
import Distribution.Simple.PackageIndex (allPackages)
import Distribution.Simple.Program
import Distribution.Simple.Setup (buildVerbosity, fromFlag)
import System.Directory (copyFile, createDirectoryIfMissing)
import System.FilePath (takeDirectory, (-<.>), (</>))

cmmc :: Program
cmmc = simpleProgram "cmmc"

main :: IO ()
main = defaultMainWithHooks simpleUserHooks {hookedPrograms = [cmmc], buildHook = build}
  where
    build package local hooks flags = do
      let run = runDbProgram (fromFlag (buildVerbosity flags)) cmmc (withPrograms local)
      forM_ (Package.library package) (compileSources run local . Package.libBuildInfo)
      buildHook simpleUserHooks package local hooks flags

compileSources :: ([String] -> IO ()) -> LocalBuildInfo -> Package.BuildInfo -> IO ()
compileSources run local library = forM_ (Package.cmmSources library) $ \source -> do
  let object = buildDir local </> source -<.> "o"
      headers = Package.includeDirs library ++ concatMap includeDirs (allPackages (installedPkgs local))
  createDirectoryIfMissing True (takeDirectory object)
  run (["compile", "-c", "--runtime", "ghc", source, "-o", object] ++ map ("-I" ++) headers)
  copyFile object (object -<.> "dyn_o") -- the code is position-independent
