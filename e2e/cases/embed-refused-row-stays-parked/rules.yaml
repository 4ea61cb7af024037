- name: item
  table: shop.items
  key: "i:{id}"
  columns: []
  embed:
    self: {one: shop.items, on: {id: id}, columns: [id]}
  fields: {x: int(n)}
