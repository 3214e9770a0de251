"""Single requests, in the form that each customer's client sends."""

from typing import Any

from rca_mcp.lab.customers import ClientRequest, Customer, Dice

from .products import CATEGORIES

COUPONS = {
    "percent": "WELCOME15",
    "fixed": "TENOFF",
    "free_shipping": "SHIPFREE",
    "multibuy": "PAIRUP",
    "expired": "SUMMER24",
}
GIFT_MESSAGE = "Many happy returns from all of us, and we hope to see you again before the summer is over"


def headers(customer: Customer) -> dict[str, str]:
    """The headers that the customer's client sends."""
    tenant, client = customer.traits["tenant"], customer.traits["client_version"]
    token = f"tok_{customer.id}"
    if client == "partner-1.0":
        currency = customer.traits["currency"].lower()
        return {
            "x-client": client,
            "x-shop": tenant.capitalize(),
            "x-api-key": token,
            "x-display-currency": currency,
        }
    shop = {"host": f"{tenant}.shops.example"} if client in ("web-5.2", "web-4.9") else {"x-shop": tenant}
    return {"x-client": client, "authorization": f"Bearer {token}", **shop}


def _page(customer: Customer, page: int) -> dict[str, str]:
    return {"p": str(page - 1)} if customer.traits["client_version"] == "android-3.9" else {"page": str(page)}


def listing_request(customer: Customer, category: str, page: int = 1) -> ClientRequest:
    """Asks for a page of a category."""
    path = f"/v1/categories/{category}/products"
    return ClientRequest(
        f"category page {page}",
        "GET",
        path,
        query=_page(customer, page),
        after=8,
        doing="looking through a category",
    )


def product_request(sku: str) -> ClientRequest:
    """Asks for a product's page."""
    return ClientRequest("product", "GET", f"/v1/products/{sku}", after=10, doing="looking at a product")


def cart_item(customer: Customer, sku: str, quantity: int) -> dict[str, Any]:
    """One line of a cart or a return."""
    client = customer.traits["client_version"]
    if client == "android-3.9":
        return {"product": sku, "qty": str(quantity)}
    if client == "web-4.9" and quantity == 1:
        return {"sku": sku}
    return {"sku": sku.lower() if client == "partner-1.0" else sku, "quantity": quantity}


def cart_request(customer: Customer, dice: Dice, category: str) -> ClientRequest:
    """Puts products of a category in the cart."""
    quantities = [30, 20, 10, *[1] * 9] if customer.traits["basket"] == "bulk" else [1, dice.between(2, 3)]
    first = dice.between(0, 13)
    skus = [f"{CATEGORIES[category].prefix}-{(first + n) % 14:02}" for n in range(len(quantities))]
    items = [cart_item(customer, sku, quantity) for sku, quantity in zip(skus, quantities, strict=True)]
    if customer.traits["client_version"] == "partner-1.0":
        items.append(cart_item(customer, skus[-1], 1))
    return ClientRequest(
        "fill cart", "PUT", "/v1/cart/items", {"items": items}, after=12, doing="adding to my cart"
    )


def _options(customer: Customer) -> dict[str, Any]:
    client, delivery = customer.traits["client_version"], customer.traits["delivery"]
    coupon = COUPONS.get(customer.traits["promotion"])
    if client == "android-3.9":
        delivery = {"standard": "normal", "express": "next_day", "locker": "box", "pickup": "collect"}[
            delivery
        ]
        coupon = coupon and f"{coupon.lower()} "
    options: dict[str, Any] = {"delivery": delivery, "gift_wrap": customer.traits["basket"] == "gift"}
    if coupon:
        options["voucher" if client == "web-4.9" else "coupon"] = coupon
    return options


def quote_request(customer: Customer, name: str = "quote", insists: bool = False) -> ClientRequest:
    """Asks for the cart's total."""
    return ClientRequest(
        name,
        "POST",
        "/v1/cart/quote",
        _options(customer),
        after=6,
        doing="looking at my order before paying",
        insists=insists,
    )


def checkout_request(customer: Customer, name: str, declined: bool = False) -> ClientRequest:
    """Pays for the cart, with a card that is declined if `declined`."""
    client, method = customer.traits["client_version"], customer.traits["payment_method"]
    if method == "prepaid_card" or (method, customer.traits["plan"]) == ("invoice", "student"):
        method = "card"
    token = f"{'wallet' if method == 'wallet' else 'card'}_{customer.id}{'_declined' if declined else ''}"
    payment: dict[str, Any] = {} if method in ("invoice", "bank_transfer") else {"token": token}
    if method == "instalments" and client in ("web-5.2", "ios-4.8"):
        payment["instalments"] = 6
    if client == "ios-4.8":
        method = {"wallet": "devicePay", "gift_card": "giftCard", "bank_transfer": "bankTransfer"}.get(
            method, method
        )
    body = _options(customer)
    if client == "web-4.9":
        body |= {"key": customer.id, "pay_with": method, "pay_token": payment.get("token")}
    elif client == "partner-1.0":
        body |= {"purchase_order": f"PO-{customer.id}", "payment": {**payment, "method": method.upper()}}
    else:
        body |= {"key": customer.id, "payment": {**payment, "method": method}}
    if customer.traits["basket"] == "gift":
        body["gift_message"] = GIFT_MESSAGE
    return ClientRequest(name, "POST", "/v1/checkout", body, after=20, doing="paying for my order")


def inbox_request() -> ClientRequest:
    """Asks for the customer's messages."""
    return ClientRequest("inbox", "GET", "/v1/account/inbox", after=60, doing="reading my messages")


def loyalty_request(after: float) -> ClientRequest:
    """Asks for the loyalty statement, `after` seconds later."""
    return ClientRequest(
        "loyalty", "GET", "/v1/account/loyalty", after=after, doing="checking my points", insists=True
    )


def history_request(customer: Customer, page: int) -> ClientRequest:
    """Asks for a page of past orders."""
    size = "200" if customer.traits["client_version"] == "partner-1.0" else "8"
    query = {**_page(customer, page), "size": size}
    return ClientRequest(
        f"history page {page}", "GET", "/v1/orders", query=query, doing="looking at my past orders"
    )
