- name: user
  table: shop.users
  key: "u:{id}"
  columns: []
  embed:
    a: {one: shop.countries, on: {code: loose}, columns: [name]}
    b: {one: shop.countries, on: {code: strict}, columns: [name]}
