def describe(what, km)
  "#{what} #{km}"
end

def fare(km)
  if km > 100
    return 150 # untested
  end
  km * 2
end

def refund(km)
  # The notice comes first.
  notice = describe(
    "refund",
    km,
  )
  describe(
    notice,
    km + 1, # edited
  )
end

# coverline: ignore needs a printer
def print_ticket(km)
  puts describe("ticket", km)
end

raise unless fare(3) == 6
