version: 1
company: Quillmeter
domain: quillmeter.example
authors:
  platform: [Ines Varga, Tobiah Okonjo, Mei-Lin Strand]
  revenue: [Rafael Dunmore, Sunniva Aldous, Karim Belhadi]
  usage: [Yuna Castellan, Piotr Ferreby]
  invoices: [Odile Marchetti, Devraj Holloway, Anouk Tessier]
  treasury: [Bram Oyelaran, Leila Nordqvist, Caspar Whitlow]
traits:
  tenant:
    weights: {fernhost: 32, inkloom: 16, pelagio: 14, brightkiln: 13, osterwave: 13, marrowlabs: 12}
  plan:
    weights: {team: 30, starter: 19, business: 18, scale: 12, enterprise: 12, legacy: 9}
  country:
    weights: {US: 28, DE: 15, GB: 12, JP: 10, IN: 10, CA: 9, CH: 8, BH: 8}
  currency:
    follows: country
    usual: {US: USD, DE: EUR, GB: GBP, JP: JPY, IN: INR, CA: CAD, CH: CHF, BH: BHD}
    exceptions: 0.08
    weights: {USD: 70, EUR: 30}
  client_version:
    weights: {"2026-03": 54, "2025-06": 19, "2024-01": 15, "2022-09": 12}
  account_size:
    weights: {small: 66, medium: 20, large: 14}
  payment_method:
    weights: {card: 44, direct_debit: 16, wallet: 13, bank_transfer: 12, corporate_card: 11, prepaid_card: 4}
  cycle:
    weights: {monthly: 40, annual: 17, calendar: 13, quarterly: 11, month_end: 10, weekly: 9}
  offer:
    weights: {none: 50, percent_coupon: 14, fixed_coupon: 11, credit: 11, nonprofit: 9, expired_coupon: 5}
  tax_status:
    weights: {consumer: 54, business: 36, exempt: 10}
  key_role:
    weights: {owner: 64, finance: 13, developer: 12, partner: 11}
hot_caches:
  - service: pricebook
    location: services/pricebook/app.py:plan_demand
failovers:
  corvopay: standby_acquirer
