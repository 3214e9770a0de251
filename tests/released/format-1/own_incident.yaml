version: 1
description: Checkout fails for some customers.
topology:
  services:
    storefront: {kind: gateway, calls: [checkout]}
    checkout: {runs: go, calls: {orders-db: 0.9, card-provider: 0.4}}
    orders-db: {kind: database}
    card-provider: {kind: external}
faults:
  - fault: null_dereference
    service: checkout
    values: {route: /v1/charges}
    logs: ["panic: invalid memory address or nil pointer dereference in charge.Greet (request {{id}})"]
    commit:
      message: "checkout: greet the card's holder"
      diff: |
        --- a/charge/greet.go
        +++ b/charge/greet.go
        @@ -8,2 +8,2 @@
         // POST /v1/charges
        -name := card.GetHolder().GetName()
        +name := card.Holder.Name
