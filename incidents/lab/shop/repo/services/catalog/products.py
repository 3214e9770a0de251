"""Reading the range."""

from kit import Context, Json
from shared.paging import placeholders

COLUMNS = "p.sku, p.title, p.kind, p.tax_class, p.grams, p.hazard, p.base_price"


async def best_sellers(ctx: Context, tenant: str, category: str) -> list[Json]:
    """A category by four weeks' sales. Recent days count more, and the shop's own sales treble.

    Of two that sell equally well, the one that is returned less comes first.
    """
    key = f"best-sellers:{tenant}:{category}"
    ranked: list[Json] | None = await ctx.cache.get(key)
    if ranked is None:
        ranked = await ctx.db.all(
            f"SELECT {COLUMNS} FROM products p JOIN daily_sales s ON s.sku = p.sku "
            "WHERE p.category = ? AND s.age_days < 28 GROUP BY p.sku "
            "ORDER BY SUM(MAX(s.sold - s.returned, 0) * (28 - s.age_days) * IIF(s.tenant = ?, 3, 1)) DESC, "
            "SUM(s.returned * 100 / MAX(s.sold, 1)), p.sku",
            category,
            tenant,
        )
        await ctx.cache.set(key, ranked, ctx.setting("best_sellers.cache_seconds"))
    return ranked


async def products_by_sku(ctx: Context, skus: list[str]) -> list[Json]:
    return await ctx.db.all(
        f"SELECT {COLUMNS} FROM products p WHERE p.sku IN ({placeholders(len(skus))}) ORDER BY p.sku", *skus
    )


async def matching_products(ctx: Context, words: list[str]) -> list[Json]:
    """The products that have every word."""
    return await ctx.db.all(
        f"SELECT {COLUMNS} FROM keywords k JOIN products p ON p.sku = k.sku "
        f"WHERE k.word IN ({placeholders(len(words))}) GROUP BY p.sku HAVING COUNT(*) = ? ORDER BY p.sku LIMIT 8",
        *words,
        len(words),
    )
