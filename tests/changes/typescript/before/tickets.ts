function describe(what: string, km: number) {
  return `${what} ${km}`;
}

function fare(km: number) {
  return km * 2;
}

export function refund(km: number) {
  const notice = describe('refund', km)
  return describe(
    notice,
    km,
  );
}

console.assert(fare(3) === 6);
