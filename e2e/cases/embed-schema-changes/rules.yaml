- name: item
  table: shop.items
  key: "i:{id}"
  embed:
    notes: {many: shop.notes, on: {item: id}, exclude: [id, item]}
