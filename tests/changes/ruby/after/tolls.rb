def toll(km)
  km / 10 # unreported
end
