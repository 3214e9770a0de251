"""The range that all shops share, with each shop's own prices and best sellers."""

from kit import Context, Json, Request, Service
from shared.checks import require
from shared.money import in_major_units
from shared.paging import next_page, page_of
from shared.shopper import Shopper, shopper_of

from services.catalog.pages import is_offered, product_card, product_page, sellable
from services.catalog.products import best_sellers, matching_products, products_by_sku
from services.catalog.search import search_words

service = Service()


@service.route("GET", "/categories/{category}")
async def list_category(ctx: Context, request: Request, category: str) -> Json:
    shopper = shopper_of(ctx)
    page, size = int(request.query["page"]), int(request.query["size"])
    ranked = await best_sellers(ctx, shopper.tenant, category)
    require(ranked, "no_such_category", 404)
    offered = [product for product in ranked if is_offered(product, shopper)]
    products = [product_card(product, shopper) for product in page_of(offered, page, size)]
    note_impression(ctx, shopper, category, page, products)
    prices = " ".join(f"{product['sku']}={product['price']}" for product in products)
    ctx.log.info(
        "category listed",
        category=category,
        page=page,
        count=len(offered),
        currency=shopper.currency,
        prices=prices,
    )
    return {"products": products, "count": len(offered), "next_page": next_page(page, size, len(offered))}


@service.route("GET", "/search")
async def search(ctx: Context, request: Request) -> Json:
    shopper = shopper_of(ctx)
    words = search_words(request.query["q"], shopper.country)
    require(words, "empty_search", 400)
    matches = await matching_products(ctx, words)
    products = [product_card(product, shopper) for product in matches if is_offered(product, shopper)]
    ctx.log.info("searched", words=" ".join(words), results=len(products))
    ctx.metrics.observe("search_results", len(products), country=shopper.country)
    return {"products": products, "count": len(products)}


@service.route("GET", "/products/{sku}")
async def get_product(ctx: Context, request: Request, sku: str) -> Json:
    shopper = shopper_of(ctx)
    key = f"product:{shopper.tenant}:{shopper.country}:{shopper.currency}:{sku}"
    page: Json | None = await ctx.cache.get(key)
    if page is None:
        products = await products_by_sku(ctx, [sku])
        require(products and is_offered(products[0], shopper), "no_such_product", 404)
        page = product_page(products[0], shopper)
        await ctx.cache.set(key, page, ctx.setting("products.cache_seconds"))
    ctx.log.info(
        "product shown",
        sku=sku,
        price=page["price_text"],
        weight=page["weight"],
        warranty_months=page["warranty_months"],
    )
    ctx.metrics.observe(
        "viewed_price", in_major_units(page["price"], shopper.currency), currency=shopper.currency
    )
    return page


@service.route("POST", "/products/lookup")
async def look_up(ctx: Context, request: Request) -> Json:
    shopper = shopper_of(ctx)
    skus = request.body["skus"]
    require(len(skus) <= ctx.setting("lookup.max_skus"), "too_many_skus", 413)
    products = await products_by_sku(ctx, skus)
    return {"products": [sellable(product, shopper) for product in products if is_offered(product, shopper)]}


def note_impression(ctx: Context, shopper: Shopper, category: str, page: int, products: list[Json]) -> None:
    """A page that the customer reloads counts once."""
    seen = ctx.memory.setdefault("impressions", {})
    key = f"{shopper.customer_id}:{category}:{page}"
    if key not in seen:
        ctx.metrics.count("product_impressions_total", len(products), tenant=shopper.tenant)
    seen[key] = [product["sku"] for product in products]
    if len(seen) > ctx.setting("impressions.remembered"):
        del seen[next(iter(seen))]
