exports.toll = (km) => {
  return km / 10; // unreported
};
