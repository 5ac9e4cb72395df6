module Main (main, hot, outer) where

{-# NOINLINE hot #-}
hot :: Int -> Int -> Int
hot 0 total = total
hot n total = hot (n - 1) $! (total * 31 + n) `rem` 1000003

{-# NOINLINE outer #-}
outer :: Int -> Int
outer n = hot n 1 + 1

main :: IO ()
main = print (outer 60000000)
