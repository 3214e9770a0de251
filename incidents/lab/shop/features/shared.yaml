version: 1
features:
  german_prices:
    message: |-
      shared: write prices the German way in Germany

      A decimal comma, and the symbol after the amount.
    edits:
    - path: shared/money.py
      after: |2
            if country == "DE":
                return f"{number.replace('.', ',')} {symbol}"
