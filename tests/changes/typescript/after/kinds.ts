export interface Ticket {
  fare(km: number): number;
}
