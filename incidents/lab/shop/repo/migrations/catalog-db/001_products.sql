CREATE TABLE products (
    sku TEXT PRIMARY KEY,
    category TEXT NOT NULL,
    title TEXT NOT NULL,
    kind TEXT NOT NULL,
    tax_class TEXT NOT NULL,
    grams INTEGER,
    hazard TEXT,
    price INTEGER NOT NULL -- US cents
);
CREATE INDEX products_by_category ON products (category, sku);

CREATE TABLE keywords (
    word TEXT NOT NULL,
    sku TEXT NOT NULL,
    PRIMARY KEY (word, sku)
) WITHOUT ROWID;
