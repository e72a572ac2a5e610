def describe(what, km)
  "#{what} #{km}"
end

def fare(km)
  km * 2
end

def refund(km)
  notice = describe('refund', km)
  describe(
    notice,
    km,
  )
end

raise unless fare(3) == 6
