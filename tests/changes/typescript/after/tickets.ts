function describe(what: string, km: number) {
  return `${what} ${km}`;
}

function fare(km: number) {
  if (km > 100) {
    return 150; // untested
  }
  return km * 2;
}

export function refund(km: number) {
  // The notice comes first.
  const notice = describe(
    "refund",
    km,
  );
  return describe(
    notice,
    km + 1, // edited
  );
}

// coverline: ignore needs a printer
export function printTicket(km: number) {
  console.log(describe("ticket", km));
}

console.assert(fare(3) === 6);
