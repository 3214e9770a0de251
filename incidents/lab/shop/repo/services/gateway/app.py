"""The public API. It signs the customer in, brings old clients' requests up to date and routes them."""

from kit import Context, Json, Request, Service

from services.gateway.clients import (
    address_fields,
    cart_items,
    clean_sku,
    history_size,
    idempotency_key,
    listing_size,
    page_number,
    payment_details,
    quote_options,
    return_request,
    search_text,
)
from services.gateway.replies import (
    availability,
    present_listing,
    present_order,
    present_product,
    present_quote,
    with_legal_terms,
)
from services.gateway.sessions import sign_in

service = Service()


@service.route("GET", "/v1/categories/{category}/products")
async def browse(ctx: Context, request: Request, category: str) -> Json:
    client = await sign_in(ctx, request)
    query = {"page": str(page_number(request.query, client)), "size": str(listing_size(client))}
    listing = await ctx.call("catalog", "GET", f"/categories/{category}", query=query)
    return present_listing(listing, client)


@service.route("GET", "/v1/search")
async def search(ctx: Context, request: Request) -> Json:
    client = await sign_in(ctx, request)
    listing = await ctx.call("catalog", "GET", "/search", query={"q": search_text(request.query, client)})
    return present_listing(listing, client)


@service.route("GET", "/v1/products/{sku}")
async def product(ctx: Context, request: Request, sku: str) -> Json:
    client = await sign_in(ctx, request)
    details = await ctx.call("catalog", "GET", f"/products/{clean_sku(sku)}")
    stock = await ctx.call("inventory", "GET", f"/stock/{details['sku']}", query={"kind": details["kind"]})
    return {**present_product(with_legal_terms(details), client), **availability(stock, details)}


@service.route("PUT", "/v1/cart/items")
async def put_items(ctx: Context, request: Request) -> Json:
    client = await sign_in(ctx, request)
    items = cart_items(request.body, client, ctx.setting("cart.max_quantity"))
    return await ctx.call("cart", "PUT", "/items", {"items": items})


@service.route("POST", "/v1/cart/quote")
async def quote(ctx: Context, request: Request) -> Json:
    client = await sign_in(ctx, request)
    priced = await ctx.call("cart", "POST", "/quote", quote_options(request.body, client))
    return present_quote(priced, client)


@service.route("POST", "/v1/checkout")
async def checkout(ctx: Context, request: Request) -> Json:
    client = await sign_in(ctx, request)
    body = quote_options(request.body, client)
    body["payment"] = payment_details(request.body, client)
    body["key"] = idempotency_key(request.body, client)
    body["gift_message"] = request.body.get("gift_message")
    order = await ctx.call("orders", "POST", "/orders", body)
    return present_order(order, client)


@service.route("GET", "/v1/orders")
async def order_history(ctx: Context, request: Request) -> Json:
    client = await sign_in(ctx, request)
    size = history_size(request.query, ctx.setting("history.max_page_size"))
    query = {"page": str(page_number(request.query, client)), "size": str(size)}
    history = await ctx.call("orders", "GET", "/orders", query=query)
    return {**history, "orders": [present_order(order, client) for order in history["orders"]]}


@service.route("GET", "/v1/orders/{order_id}")
async def receipt(ctx: Context, request: Request, order_id: str) -> Json:
    client = await sign_in(ctx, request)
    return present_order(await ctx.call("orders", "GET", f"/orders/{order_id}"), client)


@service.route("GET", "/v1/orders/{order_id}/tracking")
async def tracking(ctx: Context, request: Request, order_id: str) -> Json:
    await sign_in(ctx, request)
    return await ctx.call("shipping", "GET", f"/shipments/{order_id}")


@service.route("POST", "/v1/orders/{order_id}/cancel")
async def cancel(ctx: Context, request: Request, order_id: str) -> Json:
    await sign_in(ctx, request)
    return await ctx.call("orders", "POST", f"/orders/{order_id}/cancel")


@service.route("POST", "/v1/orders/{order_id}/returns")
async def open_return(ctx: Context, request: Request, order_id: str) -> Json:
    client = await sign_in(ctx, request)
    return await ctx.call(
        "orders", "POST", f"/orders/{order_id}/returns", return_request(request.body, client)
    )


@service.route("PUT", "/v1/account/address")
async def put_address(ctx: Context, request: Request) -> Json:
    client = await sign_in(ctx, request)
    return await ctx.call("accounts", "PUT", "/address", address_fields(request.body, client))


@service.route("GET", "/v1/account/loyalty")
async def loyalty(ctx: Context, request: Request) -> Json:
    await sign_in(ctx, request)
    return await ctx.call("accounts", "GET", "/loyalty")


@service.route("GET", "/v1/account/inbox")
async def inbox(ctx: Context, request: Request) -> Json:
    await sign_in(ctx, request)
    return await ctx.call("accounts", "GET", "/inbox")
