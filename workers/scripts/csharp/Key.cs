namespace PvsPortal
{
    using System;

    // A registry key, opened with backup privilege. A link key is opened itself, never followed:
    // its target is an absolute path, which would lead into this server's own registry.
    internal sealed class Key : Handle
    {
        // What Windows grants on a backup open, whatever is asked for.
        const uint Access = 0x010F001F, CreateLinkAccess = 0x20;
        const uint CreateLink = 2, BackupRestore = 4, OpenLink = 8, ObjectOpenLink = 0x100;
        const uint CreatedNew = 1;
        const int BasicInformation = 0, FullInformation = 2, FlagsInformation = 5, ValuePartialInformation = 2;

        bool? isLink;

        Key(IntPtr value) : base(value)
        {
        }

        public bool IsLink
        {
            get
            {
                if (isLink == null)
                {
                    isLink = (BitConverter.ToUInt32(Describe(FlagsInformation, 12), 4) & 2) != 0;
                }
                return isLink.Value;
            }
        }

        // Null if no hive is loaded under that name.
        public static Key OpenLoaded(string name)
        {
            return Open(IntPtr.Zero, @"\Registry\Machine\" + name);
        }

        public Key Open(string name)
        {
            RefuseLink();
            return Open(Value, name);
        }

        public Key Create(string name, KeyState state)
        {
            RefuseLink();
            IntPtr created;
            uint disposition;
            using (var text = new NativeName(name))
            using (var className = new NativeName(state.ClassName))
            {
                var target = text.Under(Value, ObjectOpenLink, null);
                Surprise.OnStatus(
                    Native.NtCreateKey(
                        out created, state.IsLink ? Access | CreateLinkAccess : Access, ref target, 0,
                        ref className.Text, state.IsLink ? BackupRestore | CreateLink : BackupRestore,
                        out disposition),
                    "create the key");
            }
            var key = new Key(created) { isLink = state.IsLink };
            if (disposition == CreatedNew) return key;
            key.Dispose();
            throw new Surprise("the key already exists");
        }

        public string ReadClass(out bool isEmpty)
        {
            byte[] full = Describe(FullInformation, 512);
            isEmpty = BitConverter.ToInt32(full, 20) == 0 && BitConverter.ToInt32(full, 32) == 0;
            int length = BitConverter.ToInt32(full, 16);
            return length == 0 ? "" : Text.FromBytes(full, BitConverter.ToInt32(full, 12), length);
        }

        // The name of a subkey, or null past the last.
        public string SubkeyAt(int index)
        {
            byte[] basic = Ask("list the subkeys", 128, (byte[] buffer, out int length) =>
                Native.NtEnumerateKey(Value, index, BasicInformation, buffer, buffer.Length, out length));
            return basic == null ? null : Text.FromBytes(basic, 16, BitConverter.ToInt32(basic, 12));
        }

        // It reads the data too, and so fails where that is damaged.
        public bool HasValueAt(int index)
        {
            return Ask("read a value", 1024, (byte[] buffer, out int length) =>
                Native.NtEnumerateValueKey(
                    Value, index, ValuePartialInformation, buffer, buffer.Length, out length)) != null;
        }

        public void Rename(string name)
        {
            using (var text = new NativeName(name))
            {
                Surprise.OnStatus(Native.NtRenameKey(Value, ref text.Text), "rename the key");
            }
        }

        public void Delete()
        {
            Surprise.OnStatus(Native.NtDeleteKey(Value), "delete the key");
        }

        public void Flush()
        {
            Surprise.OnStatus(Native.NtFlushKey(Value), "write the hive to disk");
        }

        // Null if there is no such value. The right `expectedSize` saves a second call.
        public ValueState ReadValue(string name, int expectedSize)
        {
            using (var text = new NativeName(name))
            {
                byte[] found = Ask("read the value", expectedSize + 16, (byte[] buffer, out int length) =>
                    Native.NtQueryValueKey(
                        Value, ref text.Text, ValuePartialInformation, buffer, buffer.Length, out length));
                if (found == null) return null;
                var data = new byte[BitConverter.ToInt32(found, 8)];
                Buffer.BlockCopy(found, 12, data, 0, data.Length);
                return new ValueState { Type = BitConverter.ToUInt32(found, 4), Data = data };
            }
        }

        // Null deletes it.
        public void WriteValue(string name, ValueState state)
        {
            using (var text = new NativeName(name))
            {
                uint status = state == null
                    ? Native.NtDeleteValueKey(Value, ref text.Text)
                    : Native.NtSetValueKey(Value, ref text.Text, 0, state.Type, state.Data, state.Data.Length);
                Surprise.OnStatus(status, "write the value");
            }
        }

        static Key Open(IntPtr parent, string name)
        {
            using (var text = new NativeName(name))
            {
                IntPtr opened;
                var target = text.Under(parent, ObjectOpenLink, null);
                uint status = Native.NtOpenKeyEx(out opened, Access, ref target, BackupRestore | OpenLink);
                if (status == NameNotFound) return null;
                Surprise.OnStatus(status, "open the key");
                return new Key(opened);
            }
        }

        byte[] Describe(int kind, int size)
        {
            return Ask("read the key", size, (byte[] buffer, out int length) =>
                Native.NtQueryKey(Value, kind, buffer, buffer.Length, out length));
        }

        void RefuseLink()
        {
            Surprise.Unless(!IsLink, "the path passes through a link key");
        }
    }
}
