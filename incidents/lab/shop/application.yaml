version: 1
company: Tarnwick Commerce
domain: tarnwick.example
authors:
  storefront: [Ines Valdorra, Tobias Renwold, Mei Harrowgate]
  customers: [Odile Brannock, Kwame Ellisar]
  checkout: [Priya Tennant-Roe, Jonas Wexmoor, Lucia Ferrand]
  money: [Hana Okrand, Dmitri Salcombe, Noor Adderby]
  fulfilment: [Rafael Quillon, Sigrid Amberley]
traits:
  tenant:
    weights: {fernhollow: 34, brightkiln: 15, oxbowgear: 14, voltnest: 14, paperlark: 12, mossberry: 11}
  plan:
    weights: {basic: 48, plus: 18, business: 15, student: 11, staff: 8}
  country:
    weights: {US: 27, DE: 16, GB: 14, JP: 10, CA: 9, AU: 8, CH: 8, KW: 8}
  currency:
    follows: country
    usual: {US: USD, DE: EUR, GB: GBP, JP: JPY, CA: CAD, AU: AUD, CH: CHF, KW: KWD}
    exceptions: 0.07
    weights: {USD: 50, EUR: 35, GBP: 15}
  client_version:
    weights: {web-5.2: 38, ios-4.8: 17, android-4.6: 12, web-4.9: 12, android-3.9: 11, partner-1.0: 10}
  account_size:
    weights: {new: 20, small: 50, medium: 19, large: 11}
  payment_method:
    weights: {card: 38, wallet: 15, instalments: 11, gift_card: 11, invoice: 10, bank_transfer: 10, prepaid_card: 5}
  delivery:
    weights: {standard: 54, express: 19, locker: 16, pickup: 11}
  promotion:
    weights: {none: 48, percent: 15, fixed: 12, free_shipping: 10, multibuy: 10, expired: 5}
  basket:
    weights: {regular: 31, gift: 11, books: 11, bulk: 10, groceries: 10, digital: 10, furniture: 10, preorder: 7}
  address_type:
    weights: {street: 48, apartment: 20, company: 12, po_box: 10, remote: 10}
hot_caches:
  - service: catalog
    location: services/catalog/products.py:best_sellers
failovers:
  cardlane: payments_use_payharbor
