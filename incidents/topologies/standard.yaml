# AlertStorm's small system.
version: 1
services:
  API_Gateway: {kind: gateway, calls: {Auth_Service: 0.6, Order_Service: 0.6}}
  Auth_Service: {calls: [User_DB, Redis_Cache]}
  Order_Service: {calls: [Inventory_DB, Stripe_API, Notification_Service]}
  User_DB: {kind: database}
  Redis_Cache: {kind: cache}
  Inventory_DB: {kind: database}
  Stripe_API: {kind: external}
  Notification_Service: {}
