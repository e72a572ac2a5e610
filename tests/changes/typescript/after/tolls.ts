export const toll = (km: number): number => km / 10; // unreported
