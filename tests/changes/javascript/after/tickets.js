function describe(what, km) {
  return `${what} ${km}`;
}

function fare(km) {
  if (km > 100) {
    return 150; // untested
  }
  return km * 2;
}

function refund(km) {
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
function printTicket(km) {
  console.log(describe("ticket", km));
}

console.assert(fare(3) === 6);
module.exports = { refund, printTicket };
