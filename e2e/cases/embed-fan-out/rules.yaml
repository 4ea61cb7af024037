- name: product
  table: shop.products
  key: "p:{id}"
  columns: []
  embed:
    brand: {one: shop.brands, on: {id: brand_id}, columns: [name]}
