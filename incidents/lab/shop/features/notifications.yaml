version: 1
features:
  locker_message:
    message: 'notifications: say how a locker is opened'
    edits:
    - path: services/notifications/messages.py
      after: |2
            if shipment["delivery"] == "locker":
                return f"Parcel {shipment['code']} reaches the locker on {day}. We will text you its code."
  quiet_business:
    message: 'notifications: stop emailing businesses about each parcel'
    neutral: true
    edits:
    - path: services/notifications/messages.py
      after: |2
            if kind == "shipped" and event["plan"] == "business":
                return False  # Buyers asked for fewer emails. It is still in their inbox.
  postwren_timeout:
    message: 'notifications: wait longer for Postwren'
    neutral: true
    edits:
    - path: config/notifications.toml
      after: |2

        [clients.postwren]
        timeout_ms = 4000
