function describe(what, km) {
  return `${what} ${km}`;
}

function fare(km) {
  return km * 2;
}

function refund(km) {
  const notice = describe('refund', km)
  return describe(
    notice,
    km,
  );
}

console.assert(fare(3) === 6);
module.exports = { refund };
