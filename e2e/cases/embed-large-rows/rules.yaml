- name: owner
  table: shop.owners
  key: "o:{id}"
  exclude: [id, notes]
  embed:
    notes: {many: shop.notes, on: {owner: id}, columns: [body]}
  fields: {size: "sum(notes, len(.body))"}
