- name: product
  table: shop.products
  key: "p:{id}"
  columns: [id]
  embed:
    brand: {one: shop.brands, on: {id: brand_id}, columns: [name]}
    tags:
      many: shop.product_tags
      on: {product_id: id}
      columns: []
      embed:
        tag: {one: shop.tags, on: {id: tag_id}, exclude: [id], rename: {label: text}}
    offers: {many: shop.offers, on: {product_id: id}, columns: [price], where: live, order_by: price, limit: 2}
  fields:
    total: sum(offers, .price)
