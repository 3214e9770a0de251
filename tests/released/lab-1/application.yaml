version: 1
company: Kiosk
domain: kiosk.example
authors: {till: [Ada Marsh]}
traits:
  country: {weights: {DE: 3, JP: 1}}
  currency: {follows: country, usual: {DE: EUR, JP: JPY}, exceptions: 0.1, weights: {EUR: 1}}
hot_caches:
  - {service: till, location: "services/till/app.py:best_sellers", slowness: 2}
failovers: {cards: use_spare_cards}
