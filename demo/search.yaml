  - name: product-search
    table: shop.products
    sink: search
    into: products
    embed:
      latest_orders:
        many: shop.orders
        on: {product_id: id}
        columns: [id]
        order_by: id desc
        limit: 2
        embed:
          buyer: {one: shop.users, on: {id: user_id}, columns: [name]}
